// Reads a request or an answer from each line of JSON, and prints the list of its faults.
const Ajv = require("ajv");
const description = require("@octokit/openapi/generated/api.github.com.json");

const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } });
const validators = new Map();
const mediaType = /^application\/(json|vnd\.github(\.v3)?(\.(raw|object|diff|patch))?(\+json)?)$/;

const resolve = (node) =>
  node.$ref ? node.$ref.split("/").slice(1).reduce((parent, key) => parent[key], description) : node;

// GitHub ignores a field that it does not know, but here that is a misspelling. The stand-in's
// answers may leave fields out.
function tighten(node, isAnswer, isPart = false) {
  const { nullable, required, properties, items, allOf, oneOf, anyOf = oneOf, type, enum: values } = resolve(node);
  const inner = (child) => tighten(child, isAnswer);
  const schema = {
    type,
    enum: values,
    required: isAnswer ? undefined : required,
    properties: properties && Object.fromEntries(Object.entries(properties).map(([key, it]) => [key, inner(it)])),
    additionalProperties: !properties || isPart,
    items: items && inner(items),
    anyOf: anyOf?.map(inner),
    allOf: allOf?.map((part) => tighten(part, isAnswer, true)),
  };
  // An outdated comment's line is null, which the description does not admit.
  if (isAnswer && properties?.original_line) schema.properties.line = { type: ["integer", "null"] };
  return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
}

function faults(name, schema, value, isAnswer = false) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(tighten(schema, isAnswer)));
  const validate = validators.get(schema);
  if (validate(value)) return [];
  return validate.errors.map((it) => `${name}${it.instancePath} ${it.message} ${JSON.stringify(it.params)}`);
}

const operations = Object.entries(description.paths)
  .flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => {
      const parameters = (operation.parameters ?? []).map(resolve);
      const spansSegments = (name) => parameters.some((it) => it.name === name && it["x-multi-segment"]);
      const names = [];
      const pattern = path.replace(/\{(.+?)\}/g, (_, name) => (names.push(name), spansSegments(name) ? "(.+)" : "([^/]+)"));
      return { ...operation, method, parameters, names, pattern: new RegExp(`^${pattern}$`) };
    }),
  )
  // A literal segment wins over a parameter.
  .sort((one, other) => one.names.length - other.names.length);

function parameterFaults(operation, place, given) {
  const known = operation.parameters.filter((it) => it.in === place);
  const missing = known.filter((it) => it.required && !given.some(([name]) => name === it.name));
  return missing.map((it) => `${it.name} is missing`).concat(
    given.flatMap(([name, text]) => {
      const schema = known.find((it) => it.name === name)?.schema;
      if (!schema) return [`there is no ${place} parameter ${name}`];
      const isLiteral = ["integer", "boolean"].includes(resolve(schema).type) && /^(\d+|true|false)$/.test(text);
      return faults(name, schema, isLiteral ? JSON.parse(text) : text);
    }),
  );
}

function bodyFaults({ requestBody }, { headers, body }) {
  if (!body) return requestBody?.required ? ["the body is missing"] : [];
  const content = requestBody?.content[headers["content-type"]?.split(";")[0]];
  return content ? faults("body", content.schema, JSON.parse(body)) : ["it takes no body of this type"];
}

function check(question) {
  const { method, route, query, headers, status, answer } = question;
  const operation = operations.find((it) => it.method === method && it.pattern.test(route));
  if (!operation) return ["GitHub has no such route"];
  if (status) {
    const { schema } = resolve(operation.responses[status]).content["application/json"];
    return faults("the stand-in's answer", schema, answer, true);
  }
  const values = operation.pattern.exec(route).slice(1);
  return [
    ...(headers["x-github-api-version"] === "2022-11-28" ? [] : ["X-GitHub-Api-Version must be 2022-11-28"]),
    ...(mediaType.test(headers.accept ?? "application/json") ? [] : [`GitHub has no media type ${headers.accept}`]),
    ...parameterFaults(operation, "path", operation.names.map((name, index) => [name, values[index]])),
    ...parameterFaults(operation, "query", query),
    ...bodyFaults(operation, question),
  ];
}

require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    console.log(JSON.stringify(check(JSON.parse(line))));
  } catch (error) {
    console.log(JSON.stringify([String(error)]));
  }
});
