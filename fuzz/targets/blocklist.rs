//! A blocklist, and after a NUL a URL for it.
#![no_main]

use stook::Options;
use stook_fuzz::{check, count, halves, put, strings};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (domains, url) = halves(data);
    put("domains.txt", domains);
    let url = String::from_utf8_lossy(url);
    let pages = strings("url", &[&*url, "https://www.bad.example/"]);
    let blocking = Options::new().set("blocklist", "domains.txt").set("column", "url");
    check(|| count(&pages.clean(&blocking)?).map(drop));
});
