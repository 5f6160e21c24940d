import { onModernKernel } from './modern/boot.js';
import container from './modern/container.js';

onModernKernel({ container });
