//! The exports of NVIDIA's library that ours lacks. To implement one, take it off this list.

shim::absent! {
    ncclAllGatherConfig ncclAllReduceConfig ncclAlltoAllConfig ncclBroadcastConfig ncclCommGetUniqueId ncclCommGrow
    ncclCommMemStats ncclCommQueryProperties ncclCommResume ncclCommRevoke ncclCommSuspend ncclDevCommCreate
    ncclDevCommDestroy ncclGatherConfig ncclGetCftDeviceLeInfo ncclGetLsaDevicePointer ncclGetLsaMultimemDevicePointer
    ncclGetMultimemDeviceLeInfo ncclGetMultimemDevicePointer ncclGetPeerDeviceLeInfo ncclGetPeerDevicePointer
    ncclGinBarrierCreateRequirement ncclGinInboxA2ACreateRequirement ncclGinOutboxCreateRequirement ncclLLA2ACalcSlots
    ncclLLA2ACreateRequirement ncclLsaBarrierCreateRequirement ncclParamBind ncclParamDumpAll ncclParamGet
    ncclParamGetAllParameterKeys ncclParamGetI16 ncclParamGetI32 ncclParamGetI64 ncclParamGetI8 ncclParamGetParameter
    ncclParamGetStr ncclParamGetU16 ncclParamGetU32 ncclParamGetU64 ncclParamGetU8 ncclPutSignal ncclReduceConfig
    ncclReduceScatterConfig ncclResetDebugInit ncclResetDebugInitInternal ncclScatterConfig ncclSetEncryption ncclSignal
    ncclTeamCft ncclTeamCftMultimem ncclTeamLsa ncclTeamRail ncclTeamRankToLsa ncclTeamRankToWorld ncclTeamWorld
    ncclWaitSignal ncclWinGetUserPtr
}
