// Runs Stagehand with no model. The argument is the line that the guard printed.
// Each line of input is an action, and the tree that a model would get is printed after it.
import { createInterface } from "node:readline";
import * as stagehands from "@browserbasehq/stagehand";

const { Stagehand, localBrowser } = stagehands, line = process.argv[2];
const noModel = () => Promise.reject(Error("There is no model."));
let stagehand, page;
if (localBrowser) {
  const browser = await eval(`(async () => ${line})()`);
  stagehand = await Stagehand.create({ browser, model: { generate: noModel } });
  page = await browser.context.activePage();
} else {
  const llmClient = { type: "none", modelName: "none", createChatCompletion: noModel };
  stagehand = new Stagehand({ env: "LOCAL", disableAPI: true, verbose: 0, llmClient, ...eval(`({${line}})`) });
  await stagehand.init();
  page = stagehand.context.activePage();
}
let selectors = {};
console.log('""');
for await (const text of createInterface({ input: process.stdin })) {
  const { url, id, method, values } = JSON.parse(text);
  try {
    if (url) await page.goto(url);
    // This is the form in which `observe` gives a model's choice to `act`.
    const action = id && { selector: `xpath=${selectors[id]}`, description: method, method, arguments: values };
    const result = action ? JSON.stringify(await stagehand.act(action)) : "";
    const { formattedTree, xpathMap } = await page.snapshot();
    selectors = xpathMap;
    console.log(JSON.stringify(`${result}\n${formattedTree}`));
  } catch (error) {
    console.log(JSON.stringify(`Error: ${error.message}`));
  }
}
await stagehand.close();
process.exit();
