llh: {}
