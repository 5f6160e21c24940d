import { needsThorough } from '../e2e/lib/index.js';
import { onModernKernel } from './modern/boot.js';
import suite from './modern/exports.js';

onModernKernel({ exports: suite }, { skip: needsThorough() });
