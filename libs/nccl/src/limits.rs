//! The exports that do less than NVIDIA's.

shim::limits! {
    partial ncclCommInitRankConfig ncclCommInitRankScalable ncclCommSplit:
        "Only the start of a non-blocking communicator goes on in the background. Hints are ignored.";
    no_effect ncclCommRegister ncclCommDeregister ncclCommWindowRegister ncclCommWindowDeregister:
        "Registering only permits shortcuts, and none is taken.";
}
