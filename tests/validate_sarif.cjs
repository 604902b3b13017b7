// Checks the SARIF log on stdin against the 2.1.0 schema, and prints what does not fit.
const Ajv = require('ajv');
const schema = require('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json');

const ajv = new Ajv({ schemaId: 'auto', allErrors: true, format: 'full' });
ajv.addMetaSchema(require('ajv/lib/refs/json-schema-draft-04.json'));
if (!ajv.validate(schema, JSON.parse(require('fs').readFileSync(0, 'utf8')))) {
  console.log(JSON.stringify(ajv.errors));
  process.exitCode = 1;
}
