// Real shells on a terminal, which find the installed scripts by themselves and get a Tab.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { assertExit, needsTools, ROOT, SYSTEM_PATH, waitFor, World } from '../e2e/lib/index.js';
import { installBuild } from './lib/installed.js';

const BASH_COMPLETION = '/usr/share/bash-completion/bash_completion';

// In each shell, Ctrl-T appends the line to $LINES_FILE and clears it.
const BASH_KEY = `bind -x '"\\C-t": printf "%s\\n" "$READLINE_LINE" >>"$LINES_FILE"; READLINE_LINE='`;
const ZSH_KEY = `keep() { print -r -- "$BUFFER" >>$LINES_FILE; BUFFER= }; zle -N keep; bindkey '^T' keep`;
const FISH_KEY = `bind \\ct 'commandline >>$LINES_FILE; commandline ""'`;

const bash = (setup) => ({
  command: 'bash --noprofile --rcfile ~/.bashrc',
  file: '~/.bashrc',
  text: `${setup}\n${BASH_KEY}\nPS1='ready> '`,
});
const zsh = (before, after) => ({
  command: 'zsh -d',
  file: '~/.zshrc',
  text: `${before}\nautoload -U compinit; compinit -u -D\n${after}\nbindkey -e\n${ZSH_KEY}\nPS1='ready> '`,
});
const SHELLS = {
  bash: {
    ...bash(`. ${BASH_COMPLETION}`),
    skip: !fs.existsSync(BASH_COMPLETION) && 'needs bash-completion',
  },
  'bash, sourced without bash-completion': bash('source <(mcpcage completions bash)'),
  zsh: zsh('fpath=(~/.local/share/zsh/site-functions $fpath)', ''),
  'zsh, sourced': zsh('', 'source <(mcpcage completions zsh)'),
  fish: {
    command: 'fish --private',
    file: '~/.config/fish/config.fish',
    text: `set fish_autosuggestion_enabled 0\n${FISH_KEY}\nfunction fish_prompt; echo 'ready> '; end`,
  },
};

// A [ marks where Tab is pressed, and what it should add.
const LINES = [
  'mcpcage expl[ain]',
  'mcpcage --vers[ion]',
  'mcpcage help doc[tor]',
  'mcpcage run --allow-ho[st]',
  'mcpcage logs --fol[low]',
  'mcpcage ps --allow-ho[]',
  'mcpcage run --net pa[rtial]',
  'mcpcage run --net=pa[rtial]',
  'mcpcage run --fallback firejail,la[ndlock]',
  'mcpcage run --fuse=f[alse]',
  'mcpcage run --memory unl[imited]',
  'mcpcage run --env LINES_F[ILE]',
  'mcpcage run --profile seq[uential-thinking]',
  'mcpcage profiles tick[ets]',
  'mcpcage wrap --client wind[surf]',
  'mcpcage export kub[ernetes]',
  'mcpcage store prune --ca[ches]',
  'mcpcage store list --ca[]',
  'mcpcage run --allow-host a.example:443 --env A=b --fuse we[ather]',
  'mcpcage run weather we[]',
  'mcpcage serve weather cal[endar]',
  'mcpcage run --config ~/other.yaml el[sewhere]',
  "mcpcage run --config='my notes/third.yaml' th[ird]",
  'mcpcage logs li[ve]',
  'mcpcage tools approve en[ded]',
  'mcpcage stop li[ve]',
  'mcpcage stop en[]',
  'mcpcage run --read rep[ort.txt]',
  'mcpcage run --read=rep[ort.txt]',
  'mcpcage run --write my[\\ notes/]',
  'mcpcage run --read tr[ap\\$\\(touch\\ ran\\)]',
  'mcpcage run --config "$(touch ran)" -- some-ser[ver]',
  'mcpcage check ~/oth[er.yaml]',
  'mcpcage run --workspace wo[rk/]',
  'mcpcage run --net none -- some-ser[ver]',
  'mcpcage run -- some-server rep[ort.txt]',
  '~/.local/bin/mcpcage doc[tor]',
];

async function furnish(world) {
  await installBuild(world, world.path('~/.local'));
  const config = (...names) => `version: 1\nservers: {${names.map((name) => `${name}: {}`)}}`;
  world.write('~/.config/mcpcage/config.yaml', config('weather', 'calendar'));
  world.write('~/other.yaml', config('elsewhere'));
  world.write('here/my notes/third.yaml', config('third'));
  world.write('~/.config/mcpcage/profiles/tickets.yaml', 'version: 1\ndescription: "Ours: new"');
  world.write('here/report.txt');
  world.write('here/worry.txt');
  world.write('here/trap$(touch ran)');
  world.mkdir('here/work');
  world.script('~/.local/bin/some-server', 'true');
  world.mkdir('~/.local/share/fish/generated_completions'); // Or fish would read every man page.
  assertExit(await world.run(['--name', 'ended'], ['true']));
  const live = world.spawn(['--name', 'live', '--startup-timeout', 'unlimited'], ['cat']);
  live.write('up\n');
  await live.readLine();
}

test('Tab completes', { concurrency: true }, async (t) => {
  const world = new World(t);
  await furnish(world);

  const tryShell = async ({ command, file, text }, name) => {
    const home = world.path('~');
    const own = world.mkdir(`shell-${name.replace(/\W/g, '')}`);
    const lines = `${own}/lines`;
    fs.writeFileSync(lines, '');
    const startup = world.write(file.endsWith('rc') ? `${own}/${file.slice(2)}` : file, text);
    const env = {
      PATH: `${home}/.local/bin:${SYSTEM_PATH}`,
      TERM: 'xterm',
      SHELL: '/bin/sh',
      ZDOTDIR: own,
      LINES_FILE: lines,
      XDG_DATA_DIRS: `${home}/.local/share`,
    };
    const line = `stty cols 200 rows 50; exec ${command.replace('~/.bashrc', startup)}`;
    const cwd = world.path('here');
    const shell = world.spawnBare(['script', '-qfc', line, '/dev/null'], { env, cwd });
    const kept = () => fs.readFileSync(lines, 'utf8').split('\n').slice(0, -1);

    await waitFor('the prompt', () => shell.stdout.includes('ready> '));
    for (const [index, each] of LINES.entries()) {
      shell.write(`${each.split('[')[0]}\t\x14`);
      await waitFor(`the line '${each}'`, () => kept().length > index);
    }
    shell.closeInput('exit\r');
    await shell.wait();
    assert.deepEqual(
      kept().map((each) => each.trimEnd()),
      LINES.map((each) => each.replace(/[[\]]/g, '')),
    );
    assert.equal(world.exists('here/ran'), false, 'Tab ran a part of a word');
  };
  await Promise.all(
    Object.entries(SHELLS).map(([name, shell]) => {
      const skip = needsTools('script', shell.command.split(' ')[0]) || shell.skip;
      return t.test(`in ${name}`, { skip }, () => tryShell(shell, name));
    }),
  );
});

test('completions prints the installed scripts, and refuses another shell', async (t) => {
  const world = new World(t);
  for (const shell of ['bash', 'zsh', 'fish']) {
    const { stdout } = assertExit(await world.mcpcage(['completions', shell]));
    assert.equal(stdout, fs.readFileSync(`${ROOT}/data/completions/mcpcage.${shell}`, 'utf8'));
  }
  assert.match(assertExit(await world.mcpcage(['completions', 'csh']), 2).stderr, /zsh or fish/);
  assertExit(await world.mcpcage(['completions']), 2);
});

test('a broken or hostile file puts nothing on the command line', async (t) => {
  const world = new World(t);
  const ask = async (...words) => {
    const result = assertExit(await world.mcpcage(['__complete', '--', ...words]));
    assert.equal(result.stderr, '');
    return result.stdout;
  };
  world.write('~/.config/mcpcage/config.yaml', 'version: 1\nservers: {"$(a)": {}, good: {}}');
  assert.equal(await ask('run', ''), 'words\ngood\t\n');
  world.write('~/.config/mcpcage/config.yaml', '{{{');
  assert.equal(await ask('run', ''), 'words\n');
  world.write('~/.config/mcpcage/profiles/zz.yaml', 'version: 1\ndescription: "a\\nb\\e[2J"');
  assert.match(await ask('profiles', 'zz'), /^words\nzz\t[ -~]+\n$/);
  assert.equal(await ask('logs', ''), 'words\n');
  assert.equal(world.exists('store'), false);
});
