//! Each of the files that lie beside a tokenizer.
#![no_main]

use stook_fuzz::{check, copy_folder, options, put};

const NAMES: [&str; 4] =
    ["tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for name in NAMES {
        copy_folder("all/tokenizers/ranks", "tokenizer");
        put(&format!("tokenizer/{name}"), data);
        check(|| {
            let tokenizer = stook::Tokenizer::open("tokenizer", &options())?;
            let texts = arrow_array::StringArray::from(vec!["the <s> rows <extra_id_0> é</s>"]);
            let encoding = options().set("special_tokens", "all");
            tokenizer.decode(&tokenizer.encode(&texts, &encoding)?).map(drop)
        });
    }
});
