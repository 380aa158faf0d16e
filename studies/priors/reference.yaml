# Every default of φ, which are the specification's.
format: 1
