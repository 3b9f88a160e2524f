whole_sky: {}
