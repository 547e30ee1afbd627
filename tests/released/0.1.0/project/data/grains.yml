rack: r1
