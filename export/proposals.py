ProposalSampler = mine = None
