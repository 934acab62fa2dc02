// Subtask B without written patterns: three small networks on frozen encoders teach each other on
// hotel text.
local m = import 'members.libsonnet';
local t = import 'tritrain_paper/table1.libsonnet';

local cnn = t.cnn_bert.member;

t.b + {
  dataset_reader+: { distinct: true, upsample: 3 },
  unlabelled:: self.test_text + ' + hotel_unlabelled/yelp.txt',
  model+: {
    members: [cnn, cnn { model+: { features: m.roberta } }, m.attention(m.roberta)],
    vote: 'mean',
  },
  trainer+: { teaching: { upsample: { '1': 3 } }, num_rounds: 12, patience: 3 },
} + t.hasty
