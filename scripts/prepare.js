// npm's `prepare` script, which builds the package when it is installed from git.
import { execSync, spawnSync } from 'node:child_process'

// npm 10 runs this script in `npm pack` even with `--ignore-scripts`.
if (process.env.npm_config_ignore_scripts === 'true') process.exit()

if (spawnSync('cargo', ['--version']).status !== 0) {
  console.error('Building dsh-tool-offload from source needs Rust, and cargo does not run here. See https://rustup.rs')
  process.exit(1)
}
// Redirect the output to stderr, since `npm pack` prints the tarball's name to stdout.
execSync('npm run --silent build', { stdio: ['ignore', 2, 2] })
