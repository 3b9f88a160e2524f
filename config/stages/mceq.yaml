mceq: {}
