// The end-to-end harness. A test looks like this:
//
//   test('a file outside the grants cannot be read', async (t) => {
//     const world = new World(t);
//     const secret = world.write('~/secret', 'text');
//     assert.equal(await world.probeBare(['read', secret]), 'ok text'); // The control.
//     assert.equal(await world.probe([], ['read', secret]), 'ENOENT');
//   });
export * from './backends.js';
export { Child, assertExit } from './child.js';
export { callTool, resultText, SDK_VERSIONS } from './client.js';
export * from './paths.js';
export * from './processes.js';
export * from './requirements.js';
export * from './standins.js';
export * from './wait.js';
export { World } from './world.js';
