# Operations that read or write at given places.

Sweep("GATHER GATHER_ND GATHER_ELEMENTS SCATTER_ND EMBEDDING_LOOKUP TOPK_V2", "float quant8 quant16 int32")
