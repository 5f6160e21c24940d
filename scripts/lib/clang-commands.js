// Usage: clang-commands.js BUILD OUT
// Copies a compilation database for clang-tidy: each file once, without flags that only GCC knows.
import fs from 'node:fs';

const GCC_ONLY = / -(fzero-call-used-regs|ftrivial-auto-var-init|D_FORTIFY_SOURCE)=\S+/g;

const [build, out] = process.argv.slice(2);
const entries = JSON.parse(fs.readFileSync(`${build}/compile_commands.json`, 'utf8'));
const firstForEachFile = new Map(entries.reverse().map((entry) => [entry.file, entry]));
const portable = [...firstForEachFile.values()].map((entry) => ({
  ...entry,
  command: `${entry.command.replace(GCC_ONLY, '')} -Wno-unknown-warning-option`,
}));

fs.mkdirSync(out, { recursive: true });
fs.writeFileSync(`${out}/compile_commands.json`, JSON.stringify(portable));
