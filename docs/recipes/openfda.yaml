# Class I drug recalls from openFDA. Put your own search in the URL.
sources:
  - name: openfda-recalls
    url: https://api.fda.gov/drug/enforcement.json?search=classification:%22Class+I%22&sort=report_date:asc
    params:
      limit: "1000"
      # api_key: ${secret:OPENFDA}
    records:
      path: results
      key: [event_id, recall_number] # a recall that is not classified yet has a blank number
      duplicates: group # and some numbers repeat, even within an event
      label: [recalling_firm]
      status: [status]
      ignore: [openfda] # annotations from other data sets
      total: meta.results.total
      notFound: empty
    paginate:
      type: link
requestsPerSecond: 2
