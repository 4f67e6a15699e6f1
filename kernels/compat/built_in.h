// Stands in for headers whose contents a kernel has without including anything.
