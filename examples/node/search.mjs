// Runs an exported model's search. Each line of input is a sentence's token ids, and so is each line of output.
//   echo "412 37 96 15 2" | node search.mjs FOLDER
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
// This WebAssembly build has no telemetry. With onnxruntime-node instead, set ORT_DISABLE_TELEMETRY=1 before Node starts.
import * as ort from "onnxruntime-web";

const session = await ort.InferenceSession.create(await readFile(`${process.argv[2]}/search.onnx`));

for await (const line of createInterface({ input: process.stdin })) {
  const words = line.trim().split(/\s+/).map(BigInt);
  const unit = Math.max(4, 2 ** (Math.floor(Math.log2(words.length)) - 2)); // pad with 0 as the command does
  const ids = new BigInt64Array(Math.ceil(words.length / unit) * unit);
  ids.set(words);
  const { tokens, lengths } = await session.run({ input_ids: new ort.Tensor("int64", ids, [1, ids.length]) });
  console.log(tokens.data.slice(0, Number(lengths.data[0])).join(" ")); // the best beam comes first
}
