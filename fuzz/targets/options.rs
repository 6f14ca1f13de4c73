//! Lines of `name=value`, against every table.
#![no_main]

use stook_fuzz::check;

libfuzzer_sys::fuzz_target!(|data: &str| {
    let pairs = data.lines().filter_map(|line| line.split_once('='));
    let given = pairs.fold(stook::Options::new(), |all, (name, value)| all.set(name, value));
    for table in stook::tables::ALL {
        check(|| table.check(&given));
    }
    for step in stook::tables::STEPS {
        check(|| step.table.check(&given));
    }
});
