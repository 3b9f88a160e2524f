flares: {}
