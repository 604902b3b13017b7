"use strict";

class NoteStore {
  #notes = new Map();
  #nextId = 1;

  create(user, title, text) {
    const id = String(this.#nextId++);
    const note = { id, ownerId: user.id, title, text, readers: new Set() };
    this.#notes.set(id, note);
    return note;
  }

  find(id) {
    return this.#notes.get(id);
  }

  open(user, id, mode) {
    const note = this.find(id);
    if (!note) return undefined;
    if (note.ownerId === user.id) return note;
    return mode === "read" && note.readers.has(user.id) ? note : undefined;
  }

  share(note, userId) {
    note.readers.add(userId);
  }
}

module.exports = { NoteStore };
