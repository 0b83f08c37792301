//! The exports of NVIDIA's library that ours lacks. To implement one, take it off this list.

shim::absent! {
    ncclCommRevoke ncclCommShrink ncclCommWindowDeregister ncclCommWindowRegister ncclDevCommCreate ncclDevCommDestroy
    ncclGinBarrierCreateRequirement ncclGroupSimulateEnd ncclLLA2ACalcSlots ncclLLA2ACreateRequirement
    ncclLsaBarrierCreateRequirement ncclResetDebugInit ncclResetDebugInitInternal ncclTeamLsa ncclTeamRail
    ncclTeamRankToLsa ncclTeamRankToWorld ncclTeamWorld
}
