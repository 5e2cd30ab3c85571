import { deflateRawSync, inflateRawSync } from "node:zlib";
import { Database, type Statement } from "node-sqlite3-wasm";
import type { Definition } from "./definitions";

/** Each commit writes a segment of the index, which is later merged with others. */
const CHANGES_PER_COMMIT = 200;
const PAGE_BYTES = 8192;

/**
 * Which files have each term, in SQLite's full-text index, and each file's definitions. It keeps no text and no
 * positions, so a term in a file takes about two bytes, where an index of JavaScript objects takes dozens.
 */
export class Store implements Disposable {
  private readonly database = new Database();
  private readonly statements = new Map<string, Statement>();
  private changes = 0;

  constructor() {
    this.database.exec(`
      PRAGMA page_size = ${PAGE_BYTES};
      PRAGMA journal_mode = OFF;
      CREATE VIRTUAL TABLE terms USING fts5(text, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
      CREATE TABLE definitions (file INTEGER PRIMARY KEY, packed BLOB);
      BEGIN;
    `);
  }

  get bytes(): number {
    const pages = (name: string): number => Number(this.statement(`PRAGMA ${name}`).all()[0]?.[name]);
    return (pages("page_count") - pages("freelist_count")) * PAGE_BYTES;
  }

  add(file: number, terms: readonly string[], definitions: readonly Definition[]): void {
    this.statement("INSERT INTO terms (rowid, text) VALUES (?, ?)").run([file, terms.join(" ")]);
    if (definitions.length > 0) this.statement("INSERT INTO definitions VALUES (?, ?)").run([file, pack(definitions)]);
    this.countChange();
  }

  remove(file: number): void {
    this.statement("DELETE FROM terms WHERE rowid = ?").run(file);
    this.statement("DELETE FROM definitions WHERE file = ?").run(file);
    this.countChange();
  }

  filesWith(term: string, { isPrefix = false } = {}): number[] {
    // One string, since each row that crosses into JavaScript costs more than finding it.
    const select = this.statement("SELECT json_group_array(rowid) AS files FROM terms WHERE terms MATCH ?");
    const [row] = select.all(`"${term.replaceAll('"', '""')}"${isPrefix ? "*" : ""}`);
    return JSON.parse(row?.files as string) as number[];
  }

  definitionsOf(file: number): Definition[] {
    const [row] = this.statement("SELECT packed FROM definitions WHERE file = ?").all(file);
    return row ? unpack(row.packed as Uint8Array) : [];
  }

  [Symbol.dispose](): void {
    for (const statement of this.statements.values()) statement.finalize();
    this.database.close();
  }

  private countChange(): void {
    if (++this.changes % CHANGES_PER_COMMIT === 0) this.database.exec("COMMIT; BEGIN");
  }

  private statement(sql: string): Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}

function pack(definitions: readonly Definition[]): Uint8Array {
  const rows = definitions.map(({ name, from, to }, at) => [name, from - (definitions[at - 1]?.from ?? 0), to - from]);
  return deflateRawSync(JSON.stringify(rows), { chunkSize: 1024, memLevel: 4, windowBits: 12 });
}

function unpack(packed: Uint8Array): Definition[] {
  const rows = JSON.parse(inflateRawSync(packed, { chunkSize: 2048 }).toString()) as [string, number, number][];
  let from = 0;
  return rows.map(([name, step, lines]) => ({ name, from: (from += step), to: from + lines }));
}
