// Runs the one job of a workflow in the current folder, as far as ours need. GitHub's own library
// evaluates the expressions. The input is JSON: the `workflow`, and for Actions the `contexts`, the
// `remote` with its `authorization`, and a `cache` folder.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { HOME, NODE_PATH } = process.env;

const { workflow: text, contexts, remote, authorization, cache } = JSON.parse(fs.readFileSync(0));
const workflow = require("yaml").parse(text);

const bash = (script, env, options = "-e") =>
  spawnSync("bash", [options, "-c", script], { env: { ...process.env, ...env }, stdio: ["ignore", 1, 1] }).status;

function skip() {
  console.log("The job is skipped.");
}

function runOnGitlab() {
  const [job] = Object.values(workflow);
  if (job.rules[0].if !== `$CI_PIPELINE_SOURCE == "${process.env.CI_PIPELINE_SOURCE}"`) return skip();
  process.exitCode = bash(`set -o pipefail\n${job.script.join("\n")}`, job.variables);
}

const cached = (path) => path.replace("~", HOME);
const actions = {
  "actions/checkout": ({ ref }) =>
    bash(
      'git init -q; git remote add origin "$REMOTE"; git -c "$HEADER" fetch -q --depth 1 origin "$REF"; git checkout -q FETCH_HEAD',
      { REMOTE: remote, HEADER: `http.extraHeader=Authorization: ${authorization}`, REF: ref || "main" },
    ),
  "actions/cache/restore": ({ path, key, "restore-keys": prefix = key }, outputs) => {
    const found = fs.readdirSync(cache).findLast((name) => name.startsWith(prefix));
    if (found) fs.cpSync(`${cache}/${found}`, cached(path), { recursive: true });
    outputs["cache-hit"] = String(found === key);
  },
  "actions/cache/save": ({ path, key }) => {
    if (fs.existsSync(cached(path))) fs.cpSync(cached(path), `${cache}/${key}`, { recursive: true });
  },
};

async function runOnActions() {
  const { Evaluator, Lexer, Parser, data } = await import(`${NODE_PATH}/@actions/expressions/dist/index.js`);
  // On a hosted runner, a step would install packages.
  Object.assign(contexts, { steps: {}, runner: { environment: "self-hosted" } });
  const evaluate = (expression) => {
    const tree = new Parser(new Lexer(expression).lex().tokens, Object.keys(contexts), []).parse();
    return new Evaluator(tree, JSON.parse(JSON.stringify(contexts), data.reviver)).evaluate().coerceString();
  };
  const holds = (condition = "true") => evaluate(`!!(${condition})`) === "true";
  const expand = (values = {}) =>
    Object.fromEntries(
      Object.entries(values).map(([name, it]) => [name, String(it).replace(/\$\{\{(.*?)\}\}/g, (_, inner) => evaluate(inner))]),
    );

  const [job] = Object.values(workflow.jobs);
  if (!(contexts.github.event_name in workflow.on) || !holds(job.if)) return skip();
  contexts.env = expand({ ...workflow.env, ...job.env });
  for (const step of job.steps) {
    if (step.run?.includes("${{")) throw new Error(`${step.name} pastes a value into its script`);
    if (process.exitCode && !step.if?.includes("always()")) continue;
    if (!holds(step.if?.replace("always()", "true"))) continue;
    const outputs = {};
    const files = { GITHUB_OUTPUT: `${HOME}/output`, GITHUB_PATH: `${HOME}/path` };
    Object.values(files).forEach((file) => fs.writeFileSync(file, ""));
    const status = step.uses
      ? actions[step.uses.split("@")[0]](expand(step.with), outputs)
      : bash(step.run, { ...contexts.env, ...expand(step.env), ...files });
    const lines = (file) => fs.readFileSync(file, "utf8").split("\n").filter(Boolean);
    process.env.PATH = [...lines(files.GITHUB_PATH), process.env.PATH].join(":");
    contexts.steps[step.id] = { outputs: { ...outputs, ...Object.fromEntries(lines(files.GITHUB_OUTPUT).map((it) => it.split("="))) } };
    process.exitCode ||= status;
  }
}

if (workflow.jobs) runOnActions();
else runOnGitlab();
