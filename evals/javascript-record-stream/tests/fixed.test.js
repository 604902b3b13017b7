"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { importRecords } = require("./src/importer");

test("text survives chunks of any size", async () => {
  const records = [{ city: "Zürich" }, { city: "東京" }, { city: "𠮷田" }];
  const bytes = Buffer.from(records.map((record) => JSON.stringify(record)).join("\n"));
  for (let size = 1; size <= bytes.length; size++) {
    const chunks = [];
    for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
    const saved = [];
    await importRecords(chunks, (record) => saved.push(record));
    assert.deepEqual(saved, records);
  }
});
