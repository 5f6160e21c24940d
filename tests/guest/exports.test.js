import { onModernKernel } from './modern/boot.js';
import suite from './modern/exports.js';

onModernKernel({ exports: suite });
