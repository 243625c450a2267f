"""Decisions: from what is observed and the time, to a status and actions. No I/O.

Every action is safe given the observed state alone. What must wait for a status to be stored, such as a pod for a new
attempt, is asked for by the next pass, which sees that status. So a crash between any two writes loses nothing.
"""
