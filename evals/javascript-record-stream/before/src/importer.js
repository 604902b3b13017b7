"use strict";

const { LineSplitter } = require("./lines");

/**
 * Reads one JSON record a line from an iterable of Buffers, which may be
 * larger than memory, and passes each record to `save`.
 */
async function importRecords(chunks, save) {
  const report = { saved: 0, badLines: [] };
  let number = 0;
  const splitter = new LineSplitter((line) => {
    number++;
    if (line.trim() === "") return;
    let record;
    try {
      record = JSON.parse(line);
    } catch {
      report.badLines.push(number);
      return;
    }
    save(record);
    report.saved++;
  });
  for await (const chunk of chunks) splitter.write(chunk);
  splitter.end();
  return report;
}

module.exports = { importRecords };
