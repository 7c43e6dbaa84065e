// Reads a JSON list of Power Query expressions, and prints the list of those that do not parse.
const { DefaultSettings, TaskUtils } = require("@microsoft/powerquery-parser");

const queries = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
Promise.all(queries.map((each) => TaskUtils.tryLexParse(DefaultSettings, each))).then((results) =>
  console.log(JSON.stringify(queries.filter((_, place) => !TaskUtils.isOk(results[place])))),
);
