// Runs an exported model's search. Each line of input is a sentence's token ids, and so is each line of output.
//   echo "412 37 96 15 2" | node search.mjs FOLDER
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import * as ort from "onnxruntime-web";

const session = await ort.InferenceSession.create(await readFile(`${process.argv[2]}/search.onnx`));

for await (const line of createInterface({ input: process.stdin })) {
  const ids = BigInt64Array.from(line.trim().split(/\s+/), BigInt);
  const { tokens, lengths } = await session.run({ input_ids: new ort.Tensor("int64", ids, [1, ids.length]) });
  console.log(tokens.data.slice(0, Number(lengths.data[0])).join(" ")); // the best beam comes first
}
