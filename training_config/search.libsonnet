// The query-efficient learner, with one set of defaults for every service and target.
// `source` is unlabelled text from the service's own domain, or null if you have none.
local roberta = { model_name: 'FacebookAI/roberta-base', layers: [8, 10, 12] };
local uncased = { model_name: 'google-bert/bert-base-uncased', layers: [8, 10, 12] };
local named(names) = [{ type: 'wsub_' + name } for name in names];

function(service, source=null) {
  model+: {
    local tagging = self.task == 'tagging',
    type: 'wsub_candidates',
    service: service,
    encoders: { cased: roberta } + (if tagging then { uncased: uncased } else {}),
    local rankers = ['multilingual', 'masked_lm'] + (if source == null then [] else ['source_context']),
    proposers:
      (if tagging then named(['truecase', 'stand_in']) else named(['polar']))
      + named(['recase', 'split', 'spelling'])
      + [{ type: 'wsub_lexicon', rankers: named(rankers) }],
    keep_meaning: false,
  },
  trainer: {
    type: 'wsub_search',
    source: source,
    bandit: { type: 'wsub_thompson' },
    objective: { type: 'wsub_regression' },
    queries_per_example: 10,
    num_epochs: 3,
  },
}
