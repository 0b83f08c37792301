"""Random programs that are defined alike in CUDA C++, in PTX and on the host.

tree         what a program is made of
expressions  each operation, in the three languages
statements   each statement, in the three languages
grow         makes a program from a seed
write        prints one in each language
host         runs one, with the threads of a block as coroutines
floats       exact single precision
shrink       makes a failing one smaller
"""
