"use strict";

const DAY_MS = 24 * 60 * 60 * 1000;

function formatDay(day) {
  return day.toISOString().slice(0, 10);
}

function parseDay(text) {
  const day = new Date(`${text}T00:00:00Z`);
  if (Number.isNaN(day.getTime()) || formatDay(day) !== text) {
    throw new RangeError(`not a date: ${text}`);
  }
  return day;
}

function addDays(day, count) {
  return new Date(day.getTime() + count * DAY_MS);
}

function daysBetween(first, second) {
  return Math.round((second.getTime() - first.getTime()) / DAY_MS);
}

module.exports = {
  addDays,
  daysBetween,
  formatDay,
  parseDay,
};
