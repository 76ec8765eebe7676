import { expect, it } from "vitest"
import { isRead, numberParameters } from "../../src/drivers/sqlText.ts"

it.each([
  ["sqlite", "-- delete\n/* update */ SELECT 'insert into', [delete], updated_at, t.update FROM t;"],
  ["sqlite", "WITH a AS (SELECT replace(b, 'x', 'y') FROM t) SELECT * FROM a"],
  ["sqlite", "PRAGMA table_info(t)"],
  ["sqlite", "EXPLAIN QUERY PLAN SELECT 1"],
  ["postgresql", "(SELECT $a$; DELETE $a$, E'\\'; DELETE') /* a /* b */ DELETE */"],
  ["postgresql", "EXPLAIN (ANALYZE) SELECT 1"],
  ["mysql", "SELECT 'a\\'; DELETE', `update` # DELETE"],
  ["mysql", "SHOW CREATE TABLE t"],
] as const)("on %s, this reads: %s", (family, sql) => expect(isRead(sql, family)).toBe(true))

it.each([
  ["sqlite", "/* SELECT */ DELETE FROM t"],
  ["sqlite", "SELECT '\\'; DROP TABLE t; --'"],
  ["sqlite", "WITH a AS (SELECT 1) REPLACE INTO t SELECT * FROM a"],
  ["sqlite", "PRAGMA user_version = 2"],
  ["postgresql", "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"],
  ["postgresql", "SELECT * INTO copy FROM t"],
  ["postgresql", "SELECT nextval('s')"],
  ["postgresql", "SELECT * FROM t FOR UPDATE"],
  ["postgresql", "EXPLAIN ANALYZE CREATE TABLE c AS SELECT 1"],
  ["mysql", "SELECT 1--1; TRUNCATE t"],
  ["mysql", "SELECT 1 /*! INTO @a */"],
  ["mysql", "CALL p()"],
] as const)("on %s, this does not: %s", (family, sql) => expect(isRead(sql, family)).toBe(false))

it("numbers only the parameters", () => {
  expect(numberParameters(`SELECT ?, '😀?', "?", $$?$$, a ?? ?, b ??| c -- ?`)).toBe(
    `SELECT $1, '😀?', "?", $$?$$, a ? $2, b ?| c -- ?`,
  )
})
