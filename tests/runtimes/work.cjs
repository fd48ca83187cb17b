// Answers each number that it reads. Allocates, compresses, and overflows its stack.
const endless = (n) => 1 + endless(n + 1);

require("readline").createInterface({input: process.stdin}).on("line", (line) => {
    const table = new Map();
    for (let i = 1; i <= Number(line); i++) table.set(String(i * i % 9973), i);
    let sum = require("zlib").gzipSync(JSON.stringify([...table])).length;
    try { endless(0); } catch { sum += 2; }
    console.log([...table.values()].sort().reduce((all, v) => (all * 31 + v) % 1000003, sum));
});
