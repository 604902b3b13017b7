"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { importRecords } = require("./src/importer");

test("records are saved before the input ends", async () => {
  const saved = [];
  async function* chunks() {
    yield Buffer.from('{"n":1}\n{"n"');
    await new Promise((resolve) => setImmediate(resolve));
    assert.deepEqual(saved, [{ n: 1 }]);
    yield Buffer.from(":2}");
  }
  await importRecords(chunks(), (record) => saved.push(record));
  assert.deepEqual(saved, [{ n: 1 }, { n: 2 }]);
});

test("blank and bad lines keep their numbers", async () => {
  const chunks = ["1\r", "\n\r\n{\n", "2\n"].map((text) => Buffer.from(text));
  assert.deepEqual(await importRecords(chunks, () => {}), { saved: 2, badLines: [3] });
});

test("a replacement character in the input is kept", async () => {
  const saved = [];
  await importRecords([Buffer.from('"a\uFFFDb"\n')], (record) => saved.push(record));
  assert.deepEqual(saved, ["a\uFFFDb"]);
});
