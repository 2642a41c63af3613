// Runs each query file on a published.duckdb with DuckDB's Node.js client, and prints the results as JSON.
const { readFileSync } = require("node:fs");
const { DuckDBInstance } = require("@duckdb/node-api");

async function main(database, ...files) {
  const instance = await DuckDBInstance.create(database, {
    access_mode: "READ_ONLY",
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
  });
  const connection = await instance.connect();
  const results = [];
  for (const file of files) {
    results.push((await connection.runAndReadAll(readFileSync(file, "utf8"))).getRowsJson());
  }
  console.log(JSON.stringify(results));
}

main(...process.argv.slice(2));
