population: {}
