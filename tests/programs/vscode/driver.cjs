// Usage: driver.cjs VSIX STEPS PICTURES, in the folder to open.
// Takes the steps that stdin names, one to a line, and answers each with `ok`. PICTURES gets the screen after each.
const path = require('node:path');
const readline = require('node:readline');
const { start } = require('./rig.cjs');

async function main(vsix, file, pictures) {
  const steps = require(`./${file}.cjs`);
  const cleanups = [];
  try {
    const rig = await start(vsix, cleanups);
    for await (const line of readline.createInterface(process.stdin)) {
      const [name, ...words] = JSON.parse(line);
      try {
        await steps(rig)[name](...words);
      } finally {
        await rig.page.screenshot({ path: path.join(pictures, `${name}.png`) });
      }
      console.log('ok');
    }
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
