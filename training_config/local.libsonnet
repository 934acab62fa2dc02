// Local models for a few hundred labels. `wsub fit` trains these as `local` and `tri_training`.
local m = import 'members.libsonnet';

// The first member answers. The others only teach, and run no encoder that it does not.
local members = {
  classification: [m.pooled([m.sentences]), m.pooled([m.sentences]) { strength: 0.1 }, m.ngrams],
  tagging: [m.tagger([m.roberta, m.uncased]), m.tagger([m.roberta]), m.tagger([m.uncased])],
};
local ensemble(task) = { model: { type: 'wsub_ensemble', task: task, vote: 'mean' } };

{
  supervised(task):: ensemble(task) + {
    model+: { members: members[task][:1] },
    trainer: { type: 'wsub_cross_validation' },
  },

  // Add trainer.unlabelled, and trainer.voter to have a service vote.
  tri_training(task):: ensemble(task) + {
    type: 'wsub_tri_training',
    model+: { members: members[task], weights: [1, 0, 0] },
    trainer: {
      type: 'wsub_tri_training',
      teaching: { balance: true },
      bootstrap: false,
      num_rounds: 2,
      finally_learn_development: true,
    },
  },
}
