//! The value of each option that has a syntax of its own.
#![no_main]

use stook::{Dataset, Options};
use stook_fuzz::{check, count, load, load_mixture, options, strings};

libfuzzer_sys::fuzz_target!(|data: &str| {
    let page = strings("text", &["The rows of a table.\n\n- é…\nlorem {a}"]);
    check(|| count(&page.clean(&Options::new().set("rules", data))?).map(drop));
    let cleaning = Options::new().set("rules", "fineweb,code").set("set", data).set("scores", true);
    check(|| count(&page.clean(&cleaning)?).map(drop));

    let mixing = || options().set("seq_len", 5).set("weights", "1,2").set("samples", 12);
    for option in ["schedule", "weights"] {
        check(|| load_mixture(&["raw", "megatron"], mixing().set(option, data), None));
    }
    check(|| load("ids.jsonl", options().set("batch_size", 2).set("pad", data), None));
    let chatting = options().set("tokenizer", "bytes").set("seq_len", 99).set("column", "messages");
    let chatting = chatting.set("chat_template", "all/chat/chat.jinja").set("template_args", data);
    check(|| load("all/chat/rows.jsonl", chatting, None));

    for option in ["group_by", "columns", "quantiles"] {
        check(|| {
            let rows = Dataset::open(&["rows.jsonl"], &options().set("limit", 5))?;
            stook::stats(&rows, None, &options().set(option, data)).map(drop)
        });
    }
});
