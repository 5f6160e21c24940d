import { onModernKernel } from './modern/boot.js';
import doctor from './modern/doctor.js';
import serve from './modern/serve.js';

onModernKernel({ doctor, serve });
