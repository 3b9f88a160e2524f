tracks: {}
