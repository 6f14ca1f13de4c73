// Packs text and loads a row, over the C ABI alone: node pack.js INPUT TOKENIZER OUTPUT
const koffi = require("koffi");
const library = koffi.load("libstook.so.1");
const [input, tokenizer, output] = process.argv.slice(2);

const free = (kind, handle) => library.func(`void stook_${kind}_free(void *)`)(handle);

// Calls a function whose last argument is the error.
function call(name, parameters, ...values) {
  const error = [null];
  if (library.func(`int32_t stook_${name}(${parameters}, _Out_ void **)`)(...values, error) === 0) return;
  const message = library.func("const char *stook_error_message(void *)")(error[0]);
  free("error", error[0]);
  throw new Error(message);
}

// The same, with a new handle before the error.
function create(name, parameters, ...values) {
  const handle = [null];
  call(name, `${parameters}, _Out_ void **`, ...values, handle);
  return handle[0];
}

function options(values) {
  const handle = library.func("void *stook_options_new()")();
  for (const [key, value] of Object.entries(values)) call("options_set", "void *, str, str", handle, key, `${value}`);
  return handle;
}

const open = (uri) => create("dataset_open", "const char **, size_t, void *", [uri], 1, null);

const [text, packing, loading] = [open(input), options({ tokenizer, output }), options({ seq_len: 3 })];
const report = create("pack", "void *, void *, void *", text, null, packing);
const { tokens } = JSON.parse(library.func("const char *stook_report_json(void *)")(report));

const shards = open(output);
const loader = create("loader_open", "void **, size_t, void *", [shards], 1, loading);
const batch = create("loader_next", "void *", loader);
const ids = new BigInt64Array(3);
call("batch_fill", "void *, str, void *, size_t, void *", batch, "tokens", ids, ids.byteLength, null);
console.log(`${tokens} tokens; [${ids}]`);

for (const [kind, ...handles] of [["batch", batch], ["loader", loader], ["report", report], ["dataset", text, shards], ["options", packing, loading]]) {
  handles.forEach((handle) => free(kind, handle));
}
