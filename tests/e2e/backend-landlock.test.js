// The confinement tests and the real servers again, under the landlock back end.
import { needsLandlock, rerun } from './lib/index.js';

await rerun('landlock', { skip: needsLandlock() });
