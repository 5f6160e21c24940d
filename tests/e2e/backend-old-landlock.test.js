// The landlock back end with what Linux 6.1 has: no truncate right, scopes or rules for sockets.
import { needsLandlock, rerun } from './lib/index.js';

await rerun('landlock', { skip: needsLandlock(), landlockVersion: 2 }, ['backends/in-place.js']);
