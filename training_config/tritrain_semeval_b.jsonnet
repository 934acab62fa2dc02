// Subtask B: patterns and a linear model label hotel text, from which a third member learns alone.
local m = import 'members.libsonnet';

(import 'suggestions.libsonnet').b + {
  dataset_reader+: { distinct: true },
  unlabelled:: self.test_text + ' + hotel_unlabelled/hotel_sentences.txt',
  model+: {
    members: [
      m.patterns({ '1': import 'advice.libsonnet' }, otherwise='0'),
      m.pooled([m.roberta, m.sentences]),
      m.attention(m.roberta),
    ],
    vote: 'mean',
  },
  trainer+: {
    teaching: { type: 'wsub_asymmetric' },
    target+: { thresholds: true },
    bootstrap: false,
    num_rounds: 4,
    patience: 2,
  },
}
