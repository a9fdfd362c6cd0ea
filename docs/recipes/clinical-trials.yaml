# The studies of one condition on ClinicalTrials.gov. Put your own search in the URL.
sources:
  - name: clinical-trials
    url: https://clinicaltrials.gov/api/v2/studies?query.cond=glioblastoma
    params:
      pageSize: "200"
      countTotal: "true"
    records:
      path: studies
      key: [protocolSection.identificationModule.nctId]
      label: [protocolSection.identificationModule.briefTitle]
      status: [protocolSection.statusModule.overallStatus]
      ignore: [derivedSection.miscInfoModule.versionHolder] # changes on every study at every load
      total: totalCount
    paginate:
      type: token
      next: nextPageToken
      param: pageToken
requestsPerSecond: 0.5
