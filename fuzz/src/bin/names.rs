#![no_main]

simfed_fuzz::fuzzer!();
